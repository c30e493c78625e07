name: haproxy
summary: A load balancer with health checks
description: |
  Runs the system's HAProxy in front of the related units. It checks each of them, and
  sends a request that one of them failed to another.

requires:
  backend:
    interface: http
