name: memory
description: Every memory algorithm for 4 hours, while machine checks and ECC errors are watched

watch:
  - check: mce
  - check: sensors
    optional: true
    smartctl: no

stages:
  - name: inventory
    steps:
      - check: inventory

  - name: memory
    duration: 4h
    steps:
      - check: memory
        size: 90%
        algorithms: [address, march, inversions, modulo, move, fade]
