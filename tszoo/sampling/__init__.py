"""NUTS on a fast form or on the declaration, and the audit that ties the two together."""
