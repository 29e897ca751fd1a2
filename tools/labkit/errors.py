# SPDX-License-Identifier: Apache-2.0
"""The one kind of failure that the lab reports to its user."""


class LabError(Exception):
    """Its message is complete without a traceback."""
