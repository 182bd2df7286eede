def command() -> None:
    """List the scenario and filter presets."""
    import tomllib

    from trackeval.presets import FILTERS, SCENARIOS, presets_in

    for title, folder in (("Scenarios", SCENARIOS), ("Filters", FILTERS)):
        print(title)
        for name, path in presets_in(folder).items():
            print(f"  {name:21}{tomllib.loads(path.read_text(encoding='utf-8'))['description']}")
        print()
    print(
        "Also\n"
        "  mhtK                 MHT with any number K of histories, such as mht64.\n"
        "  NAME-ekf, -ukf, -ckf The moment rule for nonlinear models, such as imm-ukf. The default is ekf.\n"
        "  kf, ekf, ukf, ckf    A single filter. Where there are several modes, name one: kf-MODE.\n"
        "  NAME@filterpy        The same filter on a library, as is NAME@stonesoup.\n"
        "  FILE.toml            A filter file.\n"
        "  FILE.py:NAME         Your own tracker."
    )
