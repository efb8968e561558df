"""What binds a piece of work on any thread: a cut-off date, and a record of what it reads."""
