from dnlp.cli.main import main

raise SystemExit(main())
