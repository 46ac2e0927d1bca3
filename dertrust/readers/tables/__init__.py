"""Accounts from tables that have a row for each DER and period."""
