# yaml-language-server: $schema=../mcp-chat.test.schema.json
#
# A suite for the demo's weather server. It needs no key and no network:
#
#   mcp-chat test examples/mcp-chat.test.yaml
#
# Its recordings come from a scripted model, not from Claude, so they show how replay works and
# say nothing of what Claude does. To ask Claude, add: --live -m claude-sonnet-5-6

server: [node, ../dist/cli/weather.js]
model: scripted

tests:
  - name: converts a temperature
    call: convert_temperature
    args: { value: 100, from: celsius, to: fahrenheit }
    result: { text: { $contains: 212 fahrenheit } }

  - name: refuses what is below absolute zero
    call: convert_temperature
    args: { value: -1, from: kelvin, to: celsius }
    result: { isError: true, text: { $contains: absolute zero } }

  - name: uses the tool to convert
    ask: What is 451 degrees Fahrenheit in Celsius?
    calls:
      - convert_temperature: { value: 451, from: fahrenheit, to: celsius }
    never: ["get_*"]
    answer: { $matches: "23[23]" }

  # A dry question judges the first reply, so the weather service is not asked.
  - name: finds the code of a state
    ask: Are there any weather warnings in Texas?
    dry: true
    calls:
      - get_alerts: { state: { $anyOf: [TX, tx] } }

  # A stub stands in for a result that would change every hour.
  - name: follows up on a forecast
    steps:
      - ask: How warm will it get in Sacramento today?
        stubs: { get_forecast: "Today: Sunny, with a high near 86." }
        calls:
          - get_forecast: { latitude: { $min: 38, $max: 39 }, longitude: { $min: -122, $max: -121 } }
        answer: { $contains: 86 }
      - ask: And in Celsius?
        never: [get_forecast]
        answer: { $contains: 30 }

  - name: needs no tool for small talk
    ask: Hello!
    calls: []
