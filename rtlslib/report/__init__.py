"""From a study file to a report: what to run, running it, and stitching the results."""
