/** A URL's decoded path segments below the forge's root, and that root: `baseUrl`, or else the origin. */
export function splitUrl(url: URL, baseUrl: string | null): { baseUrl: string; segments: string[] } | null {
  const base = new URL(baseUrl ?? url.origin);
  const root = pathSegments(base);
  const segments = pathSegments(url);
  if (base.origin !== url.origin || root.some((segment, index) => segment !== segments[index])) return null;
  return { baseUrl: base.origin + base.pathname.replace(/\/+$/, ''), segments: segments.slice(root.length) };
}

export function pathSegments(url: URL): string[] {
  return url.pathname.split('/').filter(Boolean).map(decodeSegment);
}

export function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/** Encodes a path but keeps its slashes. Brackets are encoded too, since they would end a Markdown link. */
export function encodePath(path: string): string {
  return encodeURIComponent(path).replaceAll('%2F', '/').replaceAll('(', '%28').replaceAll(')', '%29');
}

/** The pull request's number in a path segment, or null. */
export function parseNumber(segment: string | undefined): number | null {
  const digits = /^([1-9]\d{0,14})(?:\.diff|\.patch)?$/.exec(segment ?? '')?.[1];
  return digits === undefined ? null : Number(digits);
}
