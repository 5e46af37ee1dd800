name: accept-disks
description: New disks, from a read-only triage to a full overwrite and an extended self-test

watch:
  - check: mce
    optional: true
  - check: pci
    optional: true
  - check: sensors          # pauses the load on a disk that gets too hot
    optional: true

# Nothing is written to a disk that fails the first two stages.
stages:
  - name: triage
    steps:
      - check: smart
        test: short
        max_power_on: 100h  # these three catch used drives that were sold as new
        max_written: 1TB
        max_farm_gap: 24h

  - name: sample
    duration: 1m
    steps:
      - check: disk
        mode: read
        skip_failed: yes

  - name: surface
    steps:
      - check: disk
        mode: auto          # writes only to disks that --destroy names
        skip_failed: yes

  - name: self-test
    steps:
      - check: smart
        test: extended
        skip_failed: yes

  - name: final counters
    steps:
      - check: smart
        test: none
