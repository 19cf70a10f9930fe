"""`sslspec view`: a run's page, served to a browser on this machine, which saves what is edited in it."""
