---
- name: Prepare one alternative, or note why it cannot run
  block:
    - name: Forget what was found for the one before
      ansible.builtin.set_fact:
        __sparkedge_found: {}
        __sparkedge_images: {}

    - name: Lay it over the model's entry
      sparkedge.inference.step:
        name: tune.propose
      register: __sparkedge_settings

    - name: Check the host
      ansible.builtin.import_tasks: check_host.yml

    - name: Look up new weights
      ansible.builtin.include_tasks: look_up.yml
      when: __sparkedge_plan.lookups | length > 0

    - name: Fetch what the host lacks
      ansible.builtin.include_tasks: fetch.yml
      when: __sparkedge_plan.missing | length > 0

    - name: Write its release
      sparkedge.inference.step:
        name: tune.prepare
      register: __sparkedge_result

    - name: Note that it is ready
      sparkedge.inference.step:
        name: tune.note_ready
      register: __sparkedge_tuning
  rescue:
    - name: Note why it cannot run
      sparkedge.inference.step:
        name: tune.note_refused
      register: __sparkedge_tuning
