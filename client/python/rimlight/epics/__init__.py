"""The program rimlight-epics, which connects a daemon to EPICS. It has no public Python names."""
