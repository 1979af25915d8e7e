"""What the hosts report, aggregated into a `Run`."""
