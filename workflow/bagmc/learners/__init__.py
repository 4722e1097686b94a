"""Learners, and the pools of members that they train."""
