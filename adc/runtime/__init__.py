"""From a call to compiled code: guards, dispatch and caches."""
