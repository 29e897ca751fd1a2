# SPDX-License-Identifier: Apache-2.0
"""The benchmark. catalogue.py lists what it measures."""
