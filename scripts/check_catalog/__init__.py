"""Checks the catalog against the vendors' assemblers."""
