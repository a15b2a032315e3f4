"""Where surveys come from: files, public data sets, a simulation or a radio."""
