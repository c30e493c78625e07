"""Users, their logins and grants, and the audit log."""
