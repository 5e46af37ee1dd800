- become: true
  block:
    # A second run would spoil the first one's timing.
    - name: Check that no other run is going
      ansible.builtin.shell: qualify status --json 2>/dev/null || echo '{}'
      register: qualify_latest
      changed_when: false

    - name: Refuse a busy host
      ansible.builtin.fail:
        msg: another run is going on this host; see `qualify status` there
      when: (qualify_latest.stdout | from_json).alive | default(false)

    - when: qualify_package | length > 0
      block:
        - name: Install the tools that qualify calls
          ansible.builtin.apt:
            name: "{{ qualify_tools }}"
            install_recommends: false
            cache_valid_time: 86400

        - name: Copy the package
          ansible.builtin.copy:
            src: "{{ [qualify_home, qualify_package] | path_join }}"
            dest: /var/cache/qualify.deb
            mode: "0644"

        - name: Install the package
          ansible.builtin.apt:
            deb: /var/cache/qualify.deb

    - name: Copy the profile
      ansible.builtin.copy:
        src: "{{ [qualify_home, qualify_profile] | path_join }}"
        dest: "{{ qualify_profile_copy | dirname }}/"
        mode: "0644"
      when: qualify_profile_is_file
