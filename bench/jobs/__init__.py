"""What runs in the child processes. A module imports only the packages of the side it measures."""
