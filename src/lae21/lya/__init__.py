"""Lyman-alpha line profiles, their absorption, and which halos a survey sees."""
