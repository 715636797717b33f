"""Coarse-to-fine affordance: where to pull or push, from a far cloud and then a near one."""
