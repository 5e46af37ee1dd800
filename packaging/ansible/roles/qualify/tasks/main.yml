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
