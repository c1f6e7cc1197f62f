"""This package checks what comes from outside: values, files and requests for memory."""
