"""Counter values: from the shared work model, through GPA's own relations and the test's pins."""
