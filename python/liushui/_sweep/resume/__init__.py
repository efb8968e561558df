"""Keeps trials on disk, and decides which of them a later sweep may reuse."""
