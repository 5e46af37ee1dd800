# Only a run that verifies against its own host's key reaches runs/, from which the page is made.
- name: Collect the run
  vars:
    qualify_fetched: "{{ qualify_batch_folder }}/fetched/{{ inventory_hostname }}"
  block:
    - name: Follow the run until it ends
      qualify_follow:
        run: "{{ qualify_run }}"
        status_file: "{{ qualify_batch_folder }}/status/{{ inventory_hostname }}.json"
        poll_seconds: "{{ qualify_poll_seconds }}"
        absence_seconds: "{{ qualify_absence_seconds }}"
      become: true

    - name: Pack the run
      ansible.builtin.command:
        argv: [tar, -czf, "{{ qualify_run }}.tar.gz", -C, "{{ qualify_run }}", .]
      become: true
      changed_when: false

    - name: Fetch it
      ansible.builtin.fetch:
        src: "{{ qualify_run }}.tar.gz"
        dest: "{{ qualify_fetched }}.tar.gz"
        flat: true
      become: true

    - name: Verify it against the pinned key
      ansible.builtin.shell: |
        set -e
        fetched={{ qualify_fetched | quote }}
        verified={{ (qualify_batch_folder ~ '/runs/' ~ inventory_hostname) | quote }}
        rm -rf "$fetched"
        mkdir "$fetched"
        tar -xzf "$fetched.tar.gz" -C "$fetched" --no-same-owner --no-same-permissions
        if ! said=$({{ qualify_program | quote }} verify "$fetched" \
                    --pubkey {{ qualify_key_file | quote }} 2>&1); then
            printf 'its run does not verify: %s\n' "$said" >&2
            exit 1
        fi
        rm -rf "$verified" "$fetched.tar.gz"
        mv "$fetched" "$verified"
      delegate_to: localhost
  rescue:
    - name: Note why there is no run
      ansible.builtin.set_fact:
        qualify_problem: "{{ qualify_failure }}"
