"""Puts each interval's hours and energy to the 11 quantities, and sums them by day."""
