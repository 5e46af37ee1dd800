# Starts this batch's run, unless the host has one. An unreachable host drops out of the play, so
# qualify_problem always holds what the page should say if that happens next.
- name: Start a run
  block:
    - name: Begin
      ansible.builtin.set_fact:
        qualify_problem: unreachable before its run was started or found

    - name: Look for this batch's run
      ansible.builtin.stat:
        path: "{{ qualify_run }}/journal.jsonl"
        get_checksum: false
        get_mime: false
      become: true
      register: qualify_journal

    - when: not qualify_journal.stat.exists
      block:
        # A second run would use the consent again, and replace the only copy of the first.
        - name: Refuse a host that has lost this batch's run
          ansible.builtin.assert:
            that: (qualify_batch_folder ~ '/runs/' ~ inventory_hostname) is not directory
            fail_msg: >-
              it no longer has its run of this batch, which is kept in
              runs/{{ inventory_hostname }}; to test it anew, choose a new batch name
            quiet: true

        - ansible.builtin.import_tasks: consent.yml
        - ansible.builtin.import_tasks: install.yml
        - ansible.builtin.import_tasks: key.yml

        - name: Start the run, detached
          ansible.builtin.command:
            argv: "{{ ['qualify', 'run'] + qualify_arguments + ['--out', qualify_run, '--detach'] }}"
          become: true

    - name: Note that the host has a run
      ansible.builtin.set_fact:
        qualify_started: true
        qualify_problem: went away before its run was fetched
  rescue:
    - name: Note why nothing ran
      ansible.builtin.set_fact:
        qualify_problem: "not started: {{ qualify_failure }}"
