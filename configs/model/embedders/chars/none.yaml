# Left out.
{}
