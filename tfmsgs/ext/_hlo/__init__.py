"""HLO modules: their structure, their text, their memory and their time in a profile."""
