"""What the suites share: data sets, peers, the runner of jobs, and the tables of results."""
