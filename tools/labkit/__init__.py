# SPDX-License-Identifier: Apache-2.0
"""The lab: emulated machines that share a GFS2 volume. docs/lab.md is its manual."""
