"""How parameters are found. Nothing is imported here, so that only some learners need torch."""
