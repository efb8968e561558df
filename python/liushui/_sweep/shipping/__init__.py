"""Gets a trial's code and files to another process or machine."""
