---
# Creates or updates the objects of objects.yml in AWX. It needs awx.awx, and CONTROLLER_HOST and
# CONTROLLER_OAUTH_TOKEN in the environment. docs/monitoring.md lists its variables.
- name: Configure AWX
  hosts: localhost
  gather_facts: false
  vars_files: [objects.yml]
  vars:
    organization: "{{ sparkedge_awx_organization | default('Default') }}"
    credentials: "{{ sparkedge_awx_credentials | default([], true) }}"
  tasks:
    - name: Check the variables
      ansible.builtin.assert:
        that:
          - sparkedge_awx_scm_url | default('', true) | length > 0
          - sparkedge_awx_inventory | default('', true) | length > 0
        fail_msg: >-
          Set sparkedge_awx_scm_url to this repository's URL, and sparkedge_awx_inventory to the name of an AWX
          inventory with the groups spark and edge.
        quiet: true

    - name: Create the credential types
      awx.awx.credential_type:
        name: "{{ item.name }}"
        kind: cloud
        inputs: "{{ item.inputs }}"
        injectors: "{{ item.injectors }}"
      loop: "{{ sparkedge_awx_credential_types }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the project
      awx.awx.project:
        name: "{{ sparkedge_awx_project }}"
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ sparkedge_awx_scm_url }}"
        scm_branch: "{{ sparkedge_awx_scm_branch | default(omit) }}"
        credential: "{{ sparkedge_awx_scm_credential | default(omit) }}"
        default_environment: "{{ sparkedge_awx_execution_environment | default(omit) }}"
        # A sync between the plan and the deployment would deploy a commit that nobody approved.
        scm_update_on_launch: false
        wait: true

    - name: Create the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        organization: "{{ organization }}"
        project: "{{ sparkedge_awx_project }}"
        playbook: "{{ item.playbook }}"
        inventory: "{{ sparkedge_awx_inventory }}"
        credentials: "{{ credentials | default(omit, true) }}"
        ask_limit_on_launch: true
        allow_simultaneous: false
        # Facts of a run hold the engine key, and nothing is needed from one job in the next.
        use_fact_cache: false
        survey_enabled: "{{ item.survey | length > 0 }}"
        survey_spec: "{{ {'name': item.name, 'description': '', 'spec': item.survey} if item.survey else omit }}"
      loop: "{{ sparkedge_awx_job_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Create the workflow
      awx.awx.workflow_job_template:
        name: "{{ sparkedge_awx_workflow.name }}"
        description: "{{ sparkedge_awx_workflow.description }}"
        organization: "{{ organization }}"
        ask_limit_on_launch: true
        allow_simultaneous: false
        survey_enabled: true
        survey_spec:
          name: "{{ sparkedge_awx_workflow.name }}"
          description: ""
          spec: "{{ sparkedge_awx_workflow.survey }}"

    - name: Create the workflow's steps
      awx.awx.workflow_job_template_node:
        workflow_job_template: "{{ sparkedge_awx_workflow.name }}"
        organization: "{{ organization }}"
        identifier: "{{ item.identifier }}"
        unified_job_template: "{{ item.job_template | default(omit) }}"
        lookup_organization: "{{ organization }}"
        approval_node: "{{ item.approval | default(omit) }}"
        success_nodes: "{{ item.then | default([]) }}"
      loop: "{{ sparkedge_awx_workflow.nodes }}"
      loop_control:
        label: "{{ item.identifier }}"

    - name: Create the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        unified_job_template: "{{ item.job_template }}"
        rrule: "{{ item.rrule }}"
      loop: "{{ sparkedge_awx_schedules }}"
      loop_control:
        label: "{{ item.name }}"
