"""Cycle points, intervals, recurrences and calendars."""
