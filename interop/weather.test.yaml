# One suite for the weather server of every SDK. The command line names the server.
tests:
  - name: takes a nested argument, and leaves optional ones out
    call: forecast
    args: { place: { city: Oslo } }
    result:
      data:
        # Where the root can't be an array, an SDK wraps it.
        $anyOf:
          - &one-day [{ day: 1, city: Oslo, high: 21.5 }]
          - result: *one-day

  - name: takes the optional arguments
    call: forecast
    args: { place: { city: Oslo, country: NO }, days: 2 }
    result:
      data:
        $anyOf:
          - &two-days [{ day: 1, city: "Oslo, NO" }, { day: 2, high: 22.5 }]
          - result: *two-days

  - name: reports an error
    call: forecast
    args: { place: { city: Atlantis } }
    result: { isError: true, text: { $contains: No station in Atlantis } }

  - name: finishes a call that reports progress
    call: survey
    result: { text: Polled 3 stations }

  - name: its tools, its data and its image all reach the model
    ask: How warm is it in Oslo, and what does the radar show?
    calls:
      - forecast: { place: { city: Oslo } }
      - radar
    answer: { $contains: "21.5 and an image/png" }
