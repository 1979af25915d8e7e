"""Taking the hosts from barrier to barrier, with crashes, restarts and failures on the way."""
