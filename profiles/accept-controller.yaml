name: accept-controller
description: A controller's PCI path, then its disks alone and together; nothing is written

watch:
  - check: mce
    optional: true
  - check: pci
  - check: sensors          # pauses the load on a disk that gets too hot
    optional: true

stages:
  - name: alone
    duration: 6m            # shared by the disks
    steps:
      - check: disk
        workload: stream
        one_at_a_time: yes

  - name: together          # compared with the stage before, and with the PCI path's ceiling
    duration: 2m
    steps:
      - check: disk
        workload: stream

  - name: random I/O        # deep queues on every port, where a weak driver stalls
    duration: 5m
    steps:
      - check: disk
        mode: read
        workload: random
