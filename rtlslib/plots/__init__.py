"""Figures in one theme. Each function takes data and returns a Matplotlib Figure."""
