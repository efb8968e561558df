"""What runs in the child processes. A `with_*` module imports only its own side's packages."""
