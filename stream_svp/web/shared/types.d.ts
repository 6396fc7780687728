/** The element that a selector such as "a.primary" makes. */
type Made<Selector> = Selector extends `${infer Tag}.${string}`
  ? Made<Tag>
  : HTMLElementTagNameMap[Selector & keyof HTMLElementTagNameMap];
type Child = Node | string | number | null | undefined | false | Child[];
