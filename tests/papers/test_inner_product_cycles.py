from mask_kernels.papers.inner_product import cycles


def test_the_assembly_is_no_slower_than_the_papers_on_its_main_chain():
    table = cycles.table_2().data.set_index("masking")
    main = table.loc[["Inner product, IPMult(1)", "Boolean, Rivain-Prouff"]]
    assert main["AES, cycles: paper"].tolist() == [157_196, 372_225, 110_569, 230_221]
    assert (main["AES, cycles: ours"] <= main["AES, cycles: paper"]).all()


def test_absolute_counts_are_not_compared_and_ratios_are():
    rows = cycles.SECTION.rows(False)
    assert {row.evidence for row in rows} == {"emulated"}
    for row in rows:
        is_absolute = ": cycles of" in row.claim or "bytes" in row.claim
        assert (row.verdict == "not comparable") == is_absolute
