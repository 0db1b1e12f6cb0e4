import * as z from 'zod';

export const Unit = z.enum(['celsius', 'fahrenheit', 'kelvin']);
export type Unit = z.infer<typeof Unit>;

const SCALES: Record<Unit, { absoluteZero: number; degreesPerKelvin: number }> = {
  celsius: { absoluteZero: -273.15, degreesPerKelvin: 1 },
  fahrenheit: { absoluteZero: -459.67, degreesPerKelvin: 1.8 },
  kelvin: { absoluteZero: 0, degreesPerKelvin: 1 },
};

/** To two decimal places. */
export function convert(value: number, from: Unit, to: Unit): number {
  const kelvin = (value - SCALES[from].absoluteZero) / SCALES[from].degreesPerKelvin;
  if (kelvin < 0) throw new Error(`${value} ${from} is below absolute zero.`);
  return Number((kelvin * SCALES[to].degreesPerKelvin + SCALES[to].absoluteZero).toFixed(2));
}
