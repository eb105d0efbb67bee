firn_tests(plan firn_plan)
