"""What happens only live, in Capture and Service: threads, runs of targets, requests, settings and drawing."""
