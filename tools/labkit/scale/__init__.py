# SPDX-License-Identifier: Apache-2.0
"""Real daemons on a real etcd, with stand-ins for their kernels. See docs/scale.md."""
