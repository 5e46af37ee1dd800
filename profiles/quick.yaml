name: quick
description: A first look in about a minute, without root and without opening a raw disk

watch:
  - check: mce
    optional: true
    fast_polling: no        # it would change a kernel setting
    tracing: no             # and so would this
  - check: pci
    optional: true
    on_slow: warn
  - check: sensors
    optional: true
    smartctl: no            # it would open the disks

stages:
  - name: inventory
    steps:
      - check: inventory

  - name: cpu
    duration: 10s
    steps:
      - check: cpu

  - name: memory
    duration: 30s
    steps:
      - check: memory
        size: 25%           # of available memory; the machine may be in use

  - name: files
    duration: 15s
    steps:
      - check: filesystem
        optional: true
        size: 128MiB
        files: 1000
        seeks: 1000
        max_written: 1GiB
        on_slow: warn
