"""Threads, checks, files and statistics. Nothing here knows of hidden layers."""
