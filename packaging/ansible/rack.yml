# Qualifies the hosts of the group `rack`, and ends with one page. See docs/guides/rack.md.
#
# Ansible gives up when a play loses all its hosts. localhost is in each play so that it never does.
- name: Start the runs
  hosts: rack:localhost
  gather_facts: false
  tasks:
    - name: Refuse a limit that would skip the page
      ansible.builtin.assert:
        that: "'localhost' in ansible_play_hosts_all"
        fail_msg: Add localhost to --limit. It writes the page.
        quiet: true
      run_once: true

    - ansible.builtin.import_role: {name: qualify, tasks_from: controller}
      run_once: true

    - ansible.builtin.import_role: {name: qualify}
      when: "'rack' in group_names"

- name: Collect each run as it ends
  hosts: rack:localhost
  gather_facts: false
  strategy: free
  tasks:
    - ansible.builtin.import_role: {name: qualify, tasks_from: collect}
      when: qualify_started | default(false)

- name: Compare the rack
  hosts: localhost
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: {name: qualify, tasks_from: page}
